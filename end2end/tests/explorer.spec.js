import { readFile } from "node:fs/promises";

import { expect, expectAccessible, test } from "./fixtures.js";

test.use({ examples: true });

test("the examples' chart answers the pointer and the keyboard, and downloads", async ({
  page,
}) => {
  await page.goto("/");
  await page.getByRole("link", { name: /^starter/ }).click();
  await expect(page.getByText("Runs marked Example")).toBeVisible();
  await expect(page.locator("html[data-hydrated]")).toBeAttached();
  await page.locator(".hover-turn").nth(3).hover();
  await expect(page.locator(".tip")).toHaveText(/Turn 3(\s*SmolLM2.*% \(\d+ of 20\)){2}/);
  await page.getByRole("group", { name: /Figures by turn/ }).press("ArrowRight");
  await expect(page.locator(".tip")).toContainText("Turn 4");

  await page.getByRole("link", { name: "Hide on chart" }).last().click();
  await expect(page.getByRole("link", { name: "Show on chart" })).toHaveCount(1);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download SVG" }).click();
  const svg = await readFile(await (await download).path(), "utf8");
  expect(svg.match(/SmolLM2/g)).toHaveLength(1);
});

test("the first screen has the published models, whose curves switch without a reload", async ({
  page,
}) => {
  await page.goto("/");
  await expect(page.getByText("Published by others, and not graded here.")).toBeVisible();
  await expect(page.locator("#ranking tbody tr")).toHaveCount(13);
  await page.evaluate(() => (window.isTheSamePage = true));
  await page.getByRole("link", { name: "Show all" }).click();
  const curves = page.locator("#curves .roomy g[data-curve]");
  await expect(curves).toHaveCount(13);
  expect(await page.evaluate(() => window.isTheSamePage)).toBe(true);

  await page.locator("#curves .legend").getByText("GPT-5.5").hover();
  await expect(page.locator("#curves .roomy g[data-curve]:not(.faded)")).toHaveText("GPT-5.5");
  await page.locator(".hover-turn").first().hover();
  await expect(page.locator(".tip .swatch")).toHaveCount(13);
  await page.reload();
  await expect(curves).toHaveCount(13);

  await page.setViewportSize({ width: 375, height: 800 });
  const overflow = await page
    .locator("#ranking .scroll")
    .evaluate((table) => table.scrollWidth - table.clientWidth);
  expect(overflow).toBe(0);
  await page.getByRole("link", { name: "See a turn that broke working code" }).click();
  await expect(page.locator(".turn[open] .cell.broke")).toBeVisible();
});

test("a leaderboard's runs become a review, and are marked as attached", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("link", { name: "Start a review" }).click();
  await page.getByLabel("Title").fill("Published models");
  await page
    .getByLabel(/^Attach its run/)
    .last()
    .uncheck();
  await page.getByRole("button", { name: "Set the criteria" }).click();
  await expect(page.locator(".answer")).toContainText("12 of 13 runs are complete");
  await page.getByRole("button", { name: "Attach", exact: true }).click();
  await expect(page.locator(".answer")).toContainText("Opus-4.8-xhigh is recommended");
  await expect(page.locator("#scorecard").getByText("Attached")).toHaveCount(13);
});

test("every page is accessible, light and dark, and fits a phone", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("link", { name: /^starter/ }).click();
  const addresses = [
    "/",
    page.url(),
    "/public",
    "/runs",
    "/runs/new",
    "/suites",
    "/upload",
    "/prices",
    "/workers",
    "/suites/codeif-starter",
  ];
  for (const link of [".run-link", ".cell.broke[href]", "text=This task in every run"]) {
    addresses.push(await page.locator(link).first().getAttribute("href"));
    await page.goto(addresses.at(-1));
  }
  const { runs } = await (await page.request.get("/api/v1/runs")).json();
  const [a, b] = runs.map((run) => run.id);
  await page.request.put("/api/v1/prices", {
    data: { model: runs[0].model, date: "2026-01-01", input: 1, output: 2 },
  });
  addresses.push(
    "/compare",
    `/compare?a=${a}&b=${b}`,
    `/compare/tasks/Starter%2F2?a=${a}&b=${b}`,
    `/shares/new?runs=${a}`,
    "/shares",
  );
  for (const subject of [{ runs: [a] }, { leaderboard: {} }, { runs: [a, b] }]) {
    const data = { title: "A record", notes: "Some notes", transcripts: true, ...subject };
    addresses.push((await (await page.request.post("/api/v1/shares", { data })).json()).url);
  }
  await expectAccessible(page, [...addresses, `${addresses.at(-1)}/tasks/Starter%2F2`]);
});
