import { expect, expectAccessible, fillNewRun, test } from "./fixtures.js";

test("a run is started, watched, and followed to the turn that broke it", async ({
  page,
  model,
}) => {
  await page.goto("/");
  await page.getByRole("link", { name: "Start a run" }).click();
  await expect(page.getByRole("heading", { name: "New run" })).toBeVisible();
  await fillNewRun(page, "mock");
  await page.getByRole("button", { name: "Check" }).click();
  await expect(page.getByRole("status")).toContainText("The checks passed");
  await expect(page.locator("#estimate")).toContainText("Calls in all10");

  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByRole("status")).toHaveText("2 of 10 turns graded: 2 passed, 0 failed.");
  model.release();
  await expect(page.getByText("It keeps code working for 4.00 of 10 turns")).toBeVisible();

  await page.getByRole("link", { name: "Leaderboard", exact: true }).click();
  await page.getByRole("link", { name: "mock" }).click();
  await page.getByRole("link", { name: /Regression rate/ }).click();
  await expect(page.getByText("1 turn outlined, in 1 conversation")).toBeVisible();
  await page.getByRole("link", { name: "Turn 4. Failed: wrong answer" }).click();

  await expect(page.getByText("Turn 4 broke it")).toBeVisible();
  const turn = page.locator("details.turn[open]");
  await expect(turn.getByRole("heading", { name: "Turn 4" })).toBeInViewport();
  await expect(turn.getByRole("row", { name: /base 1/ })).toHaveText(
    /Newly failing.*\[2, 5, 6\].*\[1, 5, 6\]/,
  );
  await expect(turn.locator(".line.added")).toContainText("return [min(high, v) for v in values]");

  await page.getByRole("link", { name: "This task in every run" }).click();
  await expect(page.getByRole("link", { name: "Broke at turn 4" })).toBeVisible();
});

test("a mistake in the form is explained and loses nothing", async ({ page, troubles }) => {
  await fillNewRun(page, "misspelled");
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByRole("alert")).toContainText("no such model");
  await expect(page.getByLabel("Model", { exact: true })).toHaveValue("misspelled");
  await expect(page.getByLabel("Tasks from each suite")).toHaveValue("1");
  expect(troubles.splice(0)).toEqual([expect.stringContaining("502")]);
});

test("two models start together, pause at their budgets, and are raised or cancelled", async ({
  page,
  model,
}) => {
  model.release();
  for (const name of ["mock", "mock-b"]) {
    await page.goto(`/prices?model=${name}`);
    await page.getByLabel("Input", { exact: true }).fill("50");
    await page.getByLabel("Output, reasoning included").fill("500");
    await page.getByRole("button", { name: "Save" }).click();
  }
  await expect(page.locator("#own tbody tr")).toHaveCount(2);

  await fillNewRun(page, "mock");
  await page.getByRole("button", { name: "Add a model" }).click();
  await page.getByLabel("Model 2").fill("mock-b");
  await page.getByLabel("Budget for each run").fill("0.03");
  await page.getByLabel("Budget for each run").press("Enter");
  await expect(page.locator("#estimate")).toContainText(/Calls in all20Expected cost\$\d/);
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.locator(".badge", { hasText: "Paused" })).toHaveCount(2);
  await expect(page.getByRole("link", { name: "Compare them" })).toBeVisible();

  await page.getByRole("link", { name: "mock-b" }).click();
  await expect(page.getByText("Paused with 3 of 10 turns graded")).toContainText("budget of $0.03");
  await page.getByText("Cancel…").click();
  await page.getByRole("button", { name: "Stop for good" }).click();
  await expect(page.getByText("Cancelled with 3 of 10")).toBeVisible();

  await page.goto("/runs?state=paused");
  await page.getByRole("link", { name: "mock" }).click();
  await page.getByLabel("Budget, $").fill("1");
  await page.getByRole("button", { name: "Resume" }).click();
  await expect(
    page.getByText("cost $0.10: $0.025 for each of its 4 sustained turns"),
  ).toBeVisible();
  await page.getByRole("link", { name: "Repeat" }).click();
  await expect(page.getByLabel("Model", { exact: true })).toHaveValue("mock");
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("a run can be started, paused and resumed", async ({ page, model }) => {
    await fillNewRun(page, "mock");
    await page.getByRole("button", { name: "Start" }).click();
    await expect(page.getByRole("status")).toContainText("2 of 10");
    await page.getByRole("button", { name: "Pause" }).click();
    await expect(page.getByText("Paused with 2 of 10 turns graded")).toBeVisible();

    model.release();
    await expect(async () => {
      await page.reload();
      expect(await page.getByText("Paused with 3 of 10").count()).toBe(1);
    }).toPass();
    await page.getByRole("button", { name: "Resume" }).click();
    await expect(page.getByText("It keeps code working for 4.00 of 10 turns")).toBeVisible();
  });
});

test("a CodeIF run is started, and followed to its grid of instructions", async ({
  page,
  model,
}) => {
  model.release();
  await page.goto("/runs/new?suite=codeif-starter&endpoint=mock&model=mock&limit=2");
  await page.getByLabel("Protocol").selectOption("codeif-dynamic");
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText(/It averages .* instructions met a task/)).toBeVisible({
    timeout: 60_000,
  });
  const run = page.url();
  await page.getByRole("link", { name: "CodeIF-Starter/1", exact: true }).click();
  await expect(page.locator("#ledger")).toContainText("Given up");
  await expectAccessible(page, [page.url(), run, "/"]);
});
