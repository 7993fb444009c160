import { useReducer } from "preact/hooks";

/** A function that has the component drawn again. */
export function useRedraw(): () => void {
  const [, dispatch] = useReducer<number, undefined>((count) => count + 1, 0);
  return () => dispatch(undefined);
}
