import type { VNode } from "preact";
import { type Choice, Select } from "../controls/fields";
import { type Session, baseName } from "../data/session";
import { SCOPE_KEYS, cleared, go, param } from "../state/url";

/** A file is known by its name, or by its path where two share a name. */
export function fileChoices({ files }: Session): Choice[] {
  const names = files.map(baseName);
  const isUnique = new Set(names).size === names.length;
  return (isUnique ? names : files).map((label, i) => ({ id: String(i + 1), label }));
}

export function FilePicker({ session, number }: { session: Session; number: number }): VNode {
  const path = session.files[number - 1] ?? "";
  if (session.files.length === 1) return <h1 title={path}>{baseName(path)}</h1>;
  const choose = (file: string): void =>
    go({
      view: param("view"),
      tab: param("tab"),
      file,
      base: null,
      snapshot: null,
      ...cleared(SCOPE_KEYS),
    });
  return (
    <Select label="File" value={String(number)} choices={fileChoices(session)} onChange={choose} />
  );
}
