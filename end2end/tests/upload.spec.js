import { fileURLToPath } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { expect, test } from "./fixtures.js";

const MESSY = [
  "Vendor trial;;;",
  "",
  "Model;Task ID;Turn;Came out",
  "modèle;dates;2,0;FAIL",
  "modèle;dates;1;PASS",
  ";;;",
  "modèle;money;1;yes",
  "modèle;money;2;1",
].join("\r\n");

test("a messy CSV is uploaded, one mapping is fixed, and its run's page opens", async ({
  page,
}) => {
  await page.goto("/upload");
  await expect(page.locator("html[data-hydrated]")).toBeAttached();
  const file = { name: "trial.csv", mimeType: "text/csv", buffer: Buffer.from(MESSY, "latin1") };
  await page.getByLabel("Drop files here").setInputFiles(file);

  await expect(
    page.getByText("1 run, with 4 turns in all, 0 of them with a verdict"),
  ).toBeVisible();
  await expect(
    page.getByText("trial.csv: CSV, windows-1252, separated by semicolons"),
  ).toBeVisible();
  await expect(page.getByText("trial.csv row 3: this is taken as the header")).toBeVisible();
  const { violations } = await new AxeBuilder({ page }).options({ preload: false }).analyze();
  expect(violations.map(({ id }) => id)).toEqual([]);

  await page.getByLabel("Read Came out as").selectOption("passed");
  await page.getByRole("button", { name: "Update the preview" }).click();
  await expect(
    page.getByText("1 run, with 4 turns in all, 4 of them with a verdict"),
  ).toBeVisible();
  await page.getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("heading", { name: "modèle" })).toBeVisible();
  await expect(page.getByText("1.50 of 2 turns on average")).toBeVisible();
  await expect(page.getByText("Self-reported", { exact: true })).toBeVisible();

  await page.getByText("Manage this run").click();
  await page.getByLabel("Label").fill("March");
  await page.getByLabel("Notes").fill("a < b &amp; c");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("heading", { name: "modèle (March)" })).toBeVisible();
  await page.getByText("Manage this run").click();
  await expect(page.getByLabel("Notes")).toHaveValue("a < b &amp; c");
  await page.getByLabel("cannot be brought back").check();
  await page.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("There are no runs yet")).toBeVisible();
});

test("a team's suite is added and run", async ({ page, model }) => {
  await page.goto("/suites");
  const file = fileURLToPath(new URL("../../docs/examples/billing.toml", import.meta.url));
  await page.getByLabel("Suite file").setInputFiles(file);
  await page.getByRole("button", { name: "Check and add the suite" }).click();
  await expect(page.getByRole("status")).toHaveText("billing is ready: 2 tasks checked.");

  model.release();
  await page.getByRole("link", { name: "Run billing" }).click();
  await page.getByLabel("Endpoint", { exact: true }).selectOption("mock");
  await page.getByLabel("Model", { exact: true }).fill("mock");
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("5.00 of 10 turns on average")).toBeVisible();
  await expect(page.getByRole("row", { name: /split-cents/ })).toContainText("Never broke");
});
