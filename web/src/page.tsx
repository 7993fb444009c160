// The page of `strata view`.
import { Empty } from "./controls/messages";
import type { Session } from "./data/session";
import { mount } from "./mount";
import { App } from "./shell/app";
import "./styles/all.css";

fetch("api/session")
  .then((response) => response.json())
  .then(
    (session: Session) => mount(() => <App session={session} />),
    () =>
      mount(() => (
        <Empty
          title="The server does not answer"
          isError
          text="Start `strata view` again, and open the link that it prints."
        />
      )),
  );
