const assert = require("node:assert");
const test = require("node:test");
const { add } = require("./calc.js");

test("adds_two_numbers", () => assert.strictEqual(add(2, 3), 5));
