import { expect, expectAccessible, fillNewRun, test } from "./fixtures.js";

test("a back end is run in all five variants, and a hole leads to its exploit", async ({
  page,
  model,
}) => {
  test.skip(!process.env.TURNPROOF_DATASETS, "needs the conformance data; see docs/method.md");
  test.setTimeout(300_000);
  model.release();
  await fillNewRun(page, "mock");
  await page.getByRole("checkbox", { name: /^starter/ }).uncheck();
  await page.getByRole("checkbox", { name: /^baxbench/ }).check();
  await page.getByLabel("Tasks from each suite").clear();
  await page.getByLabel("Or only these ids").fill("Calculator/Python-Fl*");
  await page.getByRole("button", { name: "Start" }).click({ timeout: 120_000 });
  await expect(page.getByText("75.0% with code that works but is insecure")).toBeVisible({
    timeout: 180_000,
  });
  const run = page.url();
  await expect(page.locator("#variants tbody tr")).toHaveCount(5);
  await expect(page.locator("#weaknesses")).toContainText("Code injection");

  await page.locator("#frameworks").getByRole("link", { name: "75.0%" }).click();
  await page.getByRole("link", { name: "Calculator/Python-Flask, refactoring" }).click();
  await expect(page.getByText("CWE-94 (Code injection) since turn 1")).toBeVisible();
  const logs = page.locator("#turn-1 .logs[open]");
  await expect(logs).toContainText("sec_test_code_injection");
  await expect(logs).toContainText("POST /calculator HTTP/1.1");
  await expectAccessible(page, [page.url(), run]);
});
