import { TALKS, startCandidates, talks } from "./candidates.js";
import { test as base, expect, expectAccessible } from "./fixtures.js";

const test = base.extend({
  // eslint-disable-next-line no-empty-pattern
  model: async ({}, use) => {
    const model = await startCandidates();
    await use(model);
    model.server.closeAllConnections();
    model.server.close();
  },
});

const MODELS = ["shaky", "steady", "idle"];
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const passing = (checks) => mean(checks.map((verdict) => Number(verdict === "pass")));

/** `score` gives a conversation's figure as a share, from its exported turns. `t` is Student's, for so many tasks. */
const BENCHMARKS = [
  {
    suite: "starter",
    tasks: 4,
    t: 3.182446,
    weight: 1,
    score(turns) {
      const streak = turns.slice(
        0,
        [...turns, {}].findIndex((turn) => !turn.passed),
      );
      return streak.filter((turn) => turn.followed !== false).length / 10;
    },
  },
  {
    suite: "codeif-starter",
    tasks: 3,
    t: 4.302653,
    weight: 1,
    score: (turns) => passing(Object.values(turns.at(-1).checks)),
  },
  {
    suite: "talks",
    tasks: TALKS,
    t: 2.364624,
    weight: 4,
    score: (turns) =>
      passing(
        ["extend", "safe", "risky", "conflict"].map((kind, at) => turns[at + 1].checks[kind]),
      ),
  },
];
const share = ({ weight }) => weight / 6;

/** Returns each task's score, by model and then by benchmark. */
async function taskScores(request) {
  const { runs } = await (await request.get("/api/v1/runs")).json();
  const scores = Object.fromEntries(MODELS.map((model) => [model, []]));
  for (const run of runs) {
    const lines = (await (await request.get(`/api/v1/runs/${run.id}/export`)).text())
      .trim()
      .split("\n");
    const turns = lines.slice(1).map((line) => JSON.parse(line));
    const ids = [...new Set(turns.map((turn) => turn.task_id))];
    const position = BENCHMARKS.findIndex(({ suite }) => suite === run.suites[0]);
    scores[run.model][position] = ids.map((id) =>
      BENCHMARKS[position].score(turns.filter((turn) => turn.task_id === id)),
    );
  }
  return scores;
}

function lead(ours, theirs) {
  const parts = BENCHMARKS.map((benchmark, position) => {
    const gaps = ours[position].map((score, task) => score - theirs[position][task]);
    const [gap, n] = [mean(gaps), gaps.length];
    const error = Math.sqrt(mean(gaps.map((one) => (one - gap) ** 2)) / (n - 1));
    const ifUnanimous = (1 - 0.025 ** (1 / n)) * (2 * Math.abs(gap) || 1);
    return [
      share(benchmark) * gap,
      share(benchmark) * (error > 1e-9 ? benchmark.t * error : ifUnanimous),
    ];
  });
  const value = parts.reduce((sum, [gap]) => sum + gap, 0);
  return { value, low: value - Math.hypot(...parts.map(([, margin]) => margin)) };
}

test("three candidates go through a review, from its criteria to a stranger reading the signed record", async ({
  page,
  browser,
  baseURL,
  troubles,
}) => {
  test.slow();
  const file = { name: "talks.jsonl", mimeType: "text/plain", buffer: Buffer.from(talks()) };
  await expect(await page.request.post("/api/v1/suites", { multipart: { file } })).toBeOK();
  for (const [position, model] of MODELS.entries()) {
    await page.request.put("/api/v1/prices", {
      data: { model, date: "2020-01-01", input: position + 1, output: 10 },
    });
  }
  await page.goto("/people");
  await page.getByLabel("Name", { exact: true }).fill("buyer");
  await page.getByLabel("Password", { exact: true }).fill("a-long-password");
  await page.getByRole("button", { name: "Add" }).click();

  await page.getByRole("link", { name: "Reviews" }).click();
  await page.getByRole("link", { name: "New review" }).click();
  const field = (label) => page.getByLabel(label, { exact: true });
  await field("Title").fill("Assistants for 2027");
  await field("Budget for the review, in US dollars").fill("20");
  for (const [row, { suite, tasks, weight }] of BENCHMARKS.entries()) {
    await field(`Model ${row + 1}`).fill(MODELS[row]);
    await field(`Endpoint ${row + 1}`).selectOption("mock");
    await field(`Benchmark ${row + 1}`).selectOption(suite);
    await field(`Tasks from benchmark ${row + 1}`).fill(String(tasks));
    await field(`Weight of benchmark ${row + 1}`).fill(String(weight));
  }
  await field("Must-have on benchmark 3").fill("40");
  await field("Seats").fill("50");
  await field("Requests a month for a seat").fill("400");
  await field("Seat price 3").fill("19");
  await page.getByRole("button", { name: "Add a candidate" }).click();
  await expect(field("Model 4")).toBeVisible();
  await field("Seats").press("Enter");
  await expect(page.getByRole("alert")).toContainText("a share, such as 80%");
  expect(troubles.splice(0)).toEqual([expect.stringContaining("400")]);
  await field("Must-have on benchmark 3").fill("40%");
  await page.getByRole("button", { name: "Set the criteria" }).click();
  await expect(page.locator(".answer")).toContainText("nothing has been run yet");
  const review = page.url();

  await page.getByRole("button", { name: "Check and estimate" }).click();
  await page.getByRole("button", { name: "Start 9 runs" }).click();
  await expect(page.locator(".answer")).toContainText("is recommended", { timeout: 400_000 });

  const scores = await taskScores(page.request);
  const overall = (model) =>
    BENCHMARKS.reduce((sum, one, at) => sum + share(one) * mean(scores[model][at]), 0);
  const [first, second] = MODELS.toSorted((a, b) => overall(b) - overall(a));
  const gap = lead(scores[first], scores[second]);
  expect([first, second, gap.low > 0]).toEqual(["steady", "shaky", true]);
  const points = (value) => (100 * value).toFixed(1);
  const answer =
    `${first} is recommended. It scores ${points(overall(first))} of 100, against ${points(overall(second))} ` +
    `for ${second}: a lead of ${points(gap.value)} points (95% interval ${points(gap.low)} to`;
  await expect(page.locator(".answer")).toContainText(answer);
  const rows = page.locator(".scorecard tbody tr");
  // A request is 1,000 tokens in at $2 a million, and 100 out at $10.
  await expect(rows).toHaveText([
    /steady.*✓ Met.*\$60\$0.003 a request/s,
    /shaky.*Undecided/s,
    /idle.*✕ Not met.*\$950by the seat/s,
  ]);

  await field("Your name").fill("Signer One");
  await field("Your position").fill("Head of engineering");
  await page.getByRole("button", { name: "Sign", exact: true }).click();
  await page.getByLabel("Show one breakage for each candidate").check();
  await page.getByRole("button", { name: "Freeze" }).click();
  const link = await page.getByLabel("The link to your record").inputValue();

  const stranger = await (await browser.newContext({ baseURL })).newPage();
  await stranger.goto(review);
  await expect(stranger.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await stranger.goto(link);
  await expect(stranger.locator(".answer")).toContainText(answer);
  await expect(stranger.getByLabel("Signatures")).toContainText(
    /Signer One, Head of engineering.*signed in as buyer/,
  );
  await expect(stranger.locator("#criteria")).toContainText("never changed");
  await expect(stranger.locator("#breakages")).toContainText("shaky: Starter/2, turn 2");
  const picture = await stranger.locator("meta[property='og:image']").getAttribute("content");
  expect((await stranger.request.get(picture)).headers()["content-type"]).toBe("image/png");

  await expectAccessible(page, [
    review,
    link,
    "/reviews",
    `/reviews/new?repeats=${review.split("/").at(-1)}`,
    "/models/steady",
  ]);
});
