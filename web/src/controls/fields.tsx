// Labelled form controls.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Choice {
  id: string;
  label: string;
}

interface SelectProps {
  label: string;
  value: string;
  choices: Choice[];
  onChange: (id: string) => void;
}

export function Select({ label, value, choices, onChange }: SelectProps): VNode {
  // A link may hold a value that the list lacks.
  const isListed = choices.some(({ id }) => id === value);
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {choices.map((choice) => (
          <option value={choice.id}>{choice.label}</option>
        ))}
        {!isListed && <option value={value}>{value}</option>}
      </select>
    </label>
  );
}

interface TextBoxProps {
  label: string;
  value: string;
  onCommit: (text: string) => void;
  hint?: string;
  help?: string;
  class?: string;
  /** Commits in a pause of the typing too, and not only on Enter. */
  isLive?: boolean;
}

const TYPING_PAUSE_MS = 150;

export function TextBox({ label, value, onCommit, ...props }: TextBoxProps): VNode {
  const [draft, setDraft] = useState(value);
  const pause = useRef(0);
  useLayoutEffect(() => setDraft(value), [value]);
  useLayoutEffect(() => () => clearTimeout(pause.current), []);
  const commit = (text: string): void => {
    clearTimeout(pause.current);
    if (text !== value) onCommit(text);
  };
  const type = (text: string): void => {
    setDraft(text);
    clearTimeout(pause.current);
    if (props.isLive) pause.current = setTimeout(() => commit(text), TYPING_PAUSE_MS);
  };
  return (
    <label class={`field ${props.class ?? ""}`} title={props.help}>
      <span>{label}</span>
      <input
        type={props.isLive ? "search" : "text"}
        value={draft}
        placeholder={props.hint}
        spellcheck={false}
        autocomplete="off"
        onInput={(event) => type(event.currentTarget.value)}
        onChange={(event) => commit(event.currentTarget.value)}
      />
    </label>
  );
}

interface CheckboxProps {
  label: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
  help?: string;
}

export function Checkbox({ label, isOn, onChange, help }: CheckboxProps): VNode {
  return (
    <label class="field" title={help}>
      <input
        type="checkbox"
        checked={isOn}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>{label}</span>
    </label>
  );
}
