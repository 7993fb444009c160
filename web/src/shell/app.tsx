import type { VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Empty, Loading } from "../controls/messages";
import { Failed } from "../controls/panel";
import { Tabs } from "../controls/tabs";
import { FileContext, OpenFile, type Session, baseName } from "../data/session";
import { peek, useHeld } from "../data/use_answer";
import { choiceParam, numberParam } from "../state/url";
import { comparedFiles } from "../views/compare";
import { FilePicker } from "./file_picker";
import { Keyboard } from "./keyboard";
import { Masthead } from "./masthead";
import { Progress } from "./progress";
import { ScopeBar } from "./scope_bar";
import { VIEWS, type View } from "./views";

function Body({ file, view }: { file: OpenFile; view: View }): VNode {
  return (
    <FileContext.Provider value={file}>
      <ScopeBar />
      <main key={view.id}>
        {view.appliesTo(file) ? (
          <view.Body />
        ) : (
          <Empty title={`This file has nothing for the ${view.label} view`} text={view.advice} />
        )}
      </main>
    </FileContext.Provider>
  );
}

export function App({ session }: { session: Session }): VNode {
  const view = choiceParam("view", VIEWS);
  const isComparing = view.id === "compare" && session.files.length > 1;
  const number = isComparing ? comparedFiles()[1] : (numberParam("file") ?? 1);
  const request = { command: "info", operands: [number], options: {} };
  useHeld([request]);
  const { result, failure } = peek(request);
  const file = useMemo(() => result && new OpenFile(session, number, result), [result]);
  const views = VIEWS.filter((other) => other === view || (file && other.appliesTo(file)));
  const title = `${view.label} · ${baseName(session.files[number - 1] ?? "")} · strata`;
  useLayoutEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <div class="app">
      <Masthead>
        <Tabs
          class="views"
          label="Views"
          choices={views}
          current={view.id}
          change={(id) => ({ view: id })}
        />
        {!isComparing && <FilePicker session={session} number={number} />}
        <Keyboard views={views.map(({ id }) => id)} />
      </Masthead>
      {file ? (
        <Body key={number} file={file} view={view} />
      ) : failure ? (
        <Failed failure={failure} />
      ) : (
        <Loading />
      )}
      <Progress />
    </div>
  );
}
