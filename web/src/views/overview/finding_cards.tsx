import type { VNode } from "preact";
import type { Finding } from "./findings";

interface FindingCardsProps {
  findings: Finding[];
  linkOf: (finding: Finding) => string;
}

/** Lets a long name wrap after its dots. */
function Breakable({ text }: { text: string }): VNode {
  return (
    <>
      {text.split(/(?<=[a-z][.<,])/).map((piece) => (
        <>
          {piece}
          <wbr />
        </>
      ))}
    </>
  );
}

export function FindingCards({ findings, linkOf }: FindingCardsProps): VNode {
  return (
    <div class="findings">
      {findings.map((finding) => (
        <a key={finding.topic} class="card finding" href={linkOf(finding)} title={finding.fullName}>
          <h3>{finding.topic}</h3>
          <b>{finding.figure}</b>
          <span class="name">
            <Breakable text={finding.name} />
          </span>
          <span class="faint">
            <Breakable text={finding.detail} />
          </span>
        </a>
      ))}
    </div>
  );
}
