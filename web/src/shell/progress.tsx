import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { cancelAll, isBusy, watchBusy } from "../data/client";
import { capitalised } from "../format";

const POLL_MS = 400;

interface Step {
  stage: string;
  done: number;
  total: number;
}

async function fetchStep(signal: AbortSignal): Promise<Step | undefined> {
  const response = await fetch("api/progress", { signal });
  return ((await response.json()) as { queries: Step[] }).queries[0];
}

/** What the server is doing, once that has taken long enough to notice. */
export function Progress(): VNode | null {
  const [isWaiting, setWaiting] = useState(isBusy());
  const [step, setStep] = useState<Step>();
  useLayoutEffect(() => watchBusy(() => setWaiting(isBusy())), []);
  useEffect(() => {
    setStep(undefined);
    if (!isWaiting) return undefined;
    const polling = new AbortController();
    // A failure here is also one of the query itself, which reports it.
    const poll = (): void => void fetchStep(polling.signal).then(setStep, () => undefined);
    const timer = setInterval(poll, POLL_MS);
    return () => {
      clearInterval(timer);
      polling.abort();
    };
  }, [isWaiting]);
  if (!isWaiting || !step) return null;
  return (
    <div class="progress" role="status">
      <span>{capitalised(step.stage)}…</span>
      {step.total ? <progress value={step.done} max={step.total} /> : <progress />}
      <button onClick={cancelAll}>Cancel</button>
    </div>
  );
}
