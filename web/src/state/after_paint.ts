/** For work that keeps other processes busy, and so would hold up the next frame on few cores. */
export function afterPaint(work: () => void): void {
  requestAnimationFrame(() => setTimeout(work));
}
