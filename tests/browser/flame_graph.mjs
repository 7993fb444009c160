// Uses flame graphs in Chromium as a reader would, and prints what was seen after each action.
// Its argument is a list of actions, such as
// [["open", "file:///a.svg"], ["click", "main"], ["type", "/text"], ["press", "Escape"]].
import { launchBrowser } from "./harness.mjs";

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1416, height: 700 } });
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("dialog", (dialog) => problems.push("a dialog") && dialog.dismiss());
page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));

async function middleOf(name) {
  const box = await page.getByLabel(name, { exact: true }).first().locator("rect").boundingBox();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

const perform = {
  open: (url) => page.goto(url),
  hover: async (name) => page.mouse.move(...(await middleOf(name))),
  click: async (name) => page.mouse.click(...(await middleOf(name))),
  button: (name) => page.getByRole("button", { name }).click(),
  type: (text) => page.keyboard.type(text),
  press: (key) => page.keyboard.press(key),
};

function look() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const name = (group) => group.getAttribute("aria-label");
  return {
    boxes: all("#boxes g").map((group) => [
      name(group),
      Math.round(group.firstChild.getAttribute("width")),
      group.textContent,
    ]),
    marked: all("#boxes .match").map(name),
    matched: document.getElementById("matched").textContent,
    tooltip: all("#tooltip text").map((text) => text.textContent),
  };
}

const seen = [];
for (const [action, argument] of JSON.parse(process.argv[2])) {
  await perform[action](argument);
  seen.push({ ...(await page.evaluate(look)), problems: problems.splice(0) });
}
await browser.close();
process.stdout.write(JSON.stringify(seen));
