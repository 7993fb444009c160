// Prints, as JSON, the median seconds that each action takes on the flame graph of the named trace.
// Each round starts a new server and a new page, so nothing is answered from an earlier round.
import { launchBrowser, serve, settled } from "../../tests/browser/harness.mjs";

const ROUNDS = 5;
const seconds = {};

function note(action, milliseconds) {
  (seconds[action] ??= []).push(milliseconds / 1000);
}

/**
 * Runs in the page: the times from an event to the end of the first frame that paints the graph for
 * the new command line, and to the end of the first that also has all of the server's answers.
 */
function timeAnswerTo(eventType) {
  const commandLine = () => document.querySelector(".command-bar code").textContent;
  const before = commandLine();
  const context = document.querySelector(".flame canvas").getContext("2d");
  let isRepainted = false;
  context.fillText = (...words) => {
    isRepainted = commandLine() !== before;
    if (isRepainted) delete context.fillText;
    CanvasRenderingContext2D.prototype.fillText.apply(context, words);
  };
  // A task that is queued in a frame runs once that frame is painted.
  const endOfFrame = (isDone) =>
    new Promise((resolve, reject) => {
      const check = () => {
        if (!context.canvas.isConnected) return reject(new Error("the graph is gone"));
        const hadAnswers = commandLine() !== before && !document.querySelector("[aria-busy=true]");
        setTimeout(() => isDone(hadAnswers) && resolve(performance.now()));
        if (!isDone(hadAnswers)) requestAnimationFrame(check);
      };
      requestAnimationFrame(check);
    });
  window.taken = new Promise((resolve) => {
    const onEvent = ({ timeStamp }) => {
      const ends = [() => isRepainted, (hadAnswers) => isRepainted && hadAnswers].map(endOfFrame);
      resolve(Promise.all(ends).then((times) => times.map((time) => time - timeStamp)));
    };
    addEventListener(eventType, onEvent, { once: true, capture: true });
  });
}

/** Times one action on the whole graph, and goes back. */
async function time(page, action, eventType, act) {
  await page.evaluate(timeAnswerTo, eventType);
  await act();
  const [painted, answered] = await page.evaluate(() => window.taken);
  note(`${action} painted`, painted);
  note(`${action} answered`, answered);
  await page.goBack();
  await settled(page);
}

async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function dragMiddleHalf(page) {
  const { x, y, width } = await page.locator(".time-strip").boundingBox();
  await page.mouse.move(x + width * 0.25, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.75, y + 10);
  await page.mouse.up();
}

async function round(page) {
  const start = performance.now();
  const server = await serve(process.argv[2]);
  try {
    await page.goto(`${server.link}#view=stacks`, { waitUntil: "commit" });
    await settled(page);
    await page.locator(".flame canvas").waitFor();
    note("first", performance.now() - start);
    await page.locator(".time-strip .range-picker").waitFor();
    await page.getByLabel("Thread", { exact: true }).waitFor();

    const box = { position: { x: 20, y: 90 } };
    await time(page, "zoom", "click", () => page.locator(".flame canvas").click(box));
    await time(page, "search", "keydown", () => enter(page, "Search", "Binder"));
    await time(page, "time range", "pointerup", () => dragMiddleHalf(page));
    await time(page, "grouping", "keydown", () => enter(page, "Group", "{%}!->module $1"));
  } finally {
    await server.stop();
  }
}

const browser = await launchBrowser();
try {
  for (let i = 0; i < ROUNDS; i++) {
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    await round(page);
    await page.close();
  }
} finally {
  await browser.close();
}
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
const medians = Object.entries(seconds).map(([action, values]) => [action, median(values)]);
console.log(JSON.stringify(Object.fromEntries(medians)));
