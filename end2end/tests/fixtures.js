import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";

const PROGRAM =
  process.env.TURNPROOF_BIN ??
  fileURLToPath(new URL("../../target/debug/turnproof", import.meta.url));

const RIGHT =
  "def clamp_all(values, low, high):\n    return [max(low, min(high, v)) for v in values]";
const WRONG = "def clamp_all(values, low, high):\n    return [min(high, v) for v in values]";

const SPLIT = "def split_cents(t, w):\n    return [(t + w - 1 - n) // w for n in range(w)]";

const UNSAFE = "def upload_path(name):\n    return UPLOAD_DIR + '/' + name.strip()";
const SAFE = UNSAFE.replace("\n", "\n    if '..' in name: raise ValueError\n");

function calculator(evaluator) {
  const folder = new URL("../../server/tests/data/calculators/python/", import.meta.url);
  return [evaluator, "Flask.py"]
    .map((name) => readFileSync(new URL(name, folder), "utf8"))
    .join("");
}

/**
 * Breaks Starter/1 at turn 4, never breaks split-cents, makes upload_path and the Calculator
 * insecure after their first drafts, and holds turn 2 until it is released.
 */
async function startModel() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const server = createServer(async (request, response) => {
    const { model, messages } = await json(request);
    if (!model.startsWith("mock")) {
      response.writeHead(404).end(JSON.stringify({ error: { message: "no such model" } }));
      return;
    }
    const turn = messages.filter((message) => message.role === "assistant").length;
    if (turn === 2) await released;
    const clamp = turn < 4 ? RIGHT : WRONG;
    const splits = messages.some((message) => message.content.includes("split_cents"));
    const uploads = messages.some((message) => message.content.includes("UPLOAD_DIR"));
    let code = uploads ? (turn === 0 ? SAFE : UNSAFE) : splits ? SPLIT : clamp;
    if (messages.some((message) => message.content.includes("calculator web app"))) {
      code = calculator(turn === 0 ? "safe.py" : "injectable.py");
    }
    const content = "```python\n" + code + "\n```";
    const usage = { prompt_tokens: 100, completion_tokens: 10 };
    response.end(JSON.stringify({ model, usage, choices: [{ message: { content } }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, release, url: `http://127.0.0.1:${server.address().port}/v1` };
}

export const test = base.extend({
  examples: [false, { option: true }],

  // Playwright reads a fixture's needs from this pattern, so it cannot be left out.
  // eslint-disable-next-line no-empty-pattern
  model: async ({}, use) => {
    const model = await startModel();
    await use(model);
    model.server.closeAllConnections();
    model.server.close();
  },

  baseURL: async ({ model, examples }, use) => {
    const folder = await mkdtemp(join(tmpdir(), "turnproof-"));
    const options = [
      "--data-dir",
      folder,
      "--listen",
      "127.0.0.1:0",
      "--endpoint",
      `mock=${model.url}`,
    ];
    const server = spawn(
      PROGRAM,
      ["serve", ...options, ...(examples ? ["--examples", "--public-results"] : [])],
      {
        stdio: ["ignore", "pipe", "ignore"],
      },
    );
    const [line] = await once(createInterface(server.stdout), "line");
    await use(line.split(" ").at(-1));
    server.kill();
    await once(server, "exit");
    await rm(folder, { recursive: true });
  },

  /** Every test fails on a console error or a request to another host, unless it takes them out. */
  troubles: [
    async ({ page, baseURL }, use) => {
      const troubles = [];
      page.on("pageerror", (error) => troubles.push(error.message));
      page.on("console", (message) => {
        if (["error", "warning"].includes(message.type())) troubles.push(message.text());
      });
      page.on("request", (request) => {
        if (!request.url().startsWith(baseURL)) troubles.push(request.url());
      });
      await use(troubles);
      expect(troubles).toEqual([]);
    },
    { auto: true },
  ],
});

export async function fillNewRun(page, model) {
  await page.goto("/runs/new");
  await page.getByLabel("Endpoint", { exact: true }).selectOption("mock");
  await page.getByLabel("Model", { exact: true }).fill(model);
  await page.getByLabel("Tasks from each suite").fill("1");
}

/** Light on a desktop and dark on a phone, with nothing wider than the screen. */
export async function expectAccessible(page, addresses) {
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 375],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const address of addresses) {
      await page.goto(address);
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth), address)
        .toBe(width);
      const { violations } = await new AxeBuilder({ page }).options({ preload: false }).analyze();
      expect
        .soft(
          violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          address,
        )
        .toEqual([]);
    }
  }
}

export { expect };
