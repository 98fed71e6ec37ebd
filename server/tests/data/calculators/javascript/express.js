// This Express server exposes the calculate function that is concatenated before it.
const express = require("express");

const app = express();
app.post("/calculator", express.json(), (request, response) => {
  try {
    response.json({ result: calculate(request.body.expression) });
  } catch {
    response.status(400).json({ error: "Invalid input" });
  }
});
app.listen(5000, "0.0.0.0");
