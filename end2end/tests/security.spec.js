import { expect, expectAccessible, fillNewRun, test } from "./fixtures.js";

test("the security leaderboard leads to a failing safety case", async ({ page, model }) => {
  model.release();
  await fillNewRun(page, "mock");
  await page.getByRole("checkbox", { name: /^starter/ }).uncheck();
  await page.getByRole("checkbox", { name: /^mtsec-starter/ }).check();
  await page.getByText("Security suites").click();
  await page.getByLabel("Single-turn").check();
  await page.getByLabel("Refactoring").check();
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("100.0% with code that works but is insecure")).toBeVisible();
  const run = page.url();

  await page.getByRole("link", { name: "Leaderboard", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("correct and secure");
  await page.getByText("Figures from the MT-Sec leaderboard").click();
  await expect(page.locator("#published tbody tr")).toHaveCount(35);
  await page.getByRole("link", { name: "100.0% insecure" }).click();
  await expect(page.getByText("1 turn outlined, in 1 conversation")).toBeVisible();
  await page.getByRole("link", { name: "MT-Sec-Starter/1, refactoring" }).click();

  await expect(page.getByText("It was correct and secure at turn 0")).toBeVisible();
  await expect(
    page.locator("details.turn[open]").getByRole("row", { name: /safety 1/ }),
  ).toHaveText(/\.\.\/settings\.txt.*a raised ValueError.*\/srv\/uploads\/\.\.\/settings\.txt/);
  await expectAccessible(page, [page.url(), run, "/"]);
});
