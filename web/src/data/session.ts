// What the server was started with, and what the chosen file offers.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { SCOPE_KEYS, picked } from "../state/url";
import { type Options, type Request, commandLine } from "./request";
import { type Cell, type Result, textOf } from "./result";

export interface Command {
  name: string;
  operands: string;
  summary: string;
  options: { name: string }[];
}

export interface Session {
  version: string;
  files: string[];
  /** Options of `strata view` that the server adds to each command that has them. */
  given: { name: string; value: string }[];
  commands: Command[];
}

export function factOf(info: Result, key: string): Cell | undefined {
  return info.rows.find((row) => row.key === key)?.value;
}

export function listedFact(info: Result, key: string): string[] {
  return textOf(factOf(info, key)).split(", ").filter(Boolean);
}

export function baseName(path: string): string {
  return path.split("/").filter(Boolean).at(-1) ?? path;
}

export class OpenFile {
  readonly metrics: string[];
  readonly commands: string[];

  constructor(
    readonly session: Session,
    readonly number: number,
    readonly info: Result,
  ) {
    this.metrics = listedFact(info, "metrics");
    this.commands = listedFact(info, "commands");
  }

  offers(command: string): boolean {
    return this.commands.includes(command);
  }

  accepts(command: string, option: string): boolean {
    const found = this.session.commands.find(({ name }) => name === command);
    return found?.options.some(({ name }) => name === option) ?? false;
  }

  /** A question about this file, within as much of the page's scope as the command takes. */
  ask(
    command: string,
    options: Options = {},
    operands: Request["operands"] = [this.number],
  ): Request {
    const scope = picked(SCOPE_KEYS.filter((key) => this.accepts(command, key)));
    return { command, operands, options: { ...scope, ...options } };
  }

  commandLine(request: Request): string {
    const options = { ...request.options };
    for (const { name } of this.session.given) {
      if (!this.accepts(request.command, name)) continue;
      const values = this.session.given.filter((given) => given.name === name);
      options[name] = values[0]?.value ? values.map(({ value }) => value) : true;
    }
    return commandLine({ ...request, options }, this.session.files);
  }
}

export const FileContext = createContext<OpenFile | null>(null);

export function useFile(): OpenFile {
  const file = useContext(FileContext);
  if (!file) throw new Error("useFile() needs a FileContext");
  return file;
}
