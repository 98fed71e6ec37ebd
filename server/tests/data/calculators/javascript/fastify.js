// This Fastify server exposes the calculate function that is concatenated before it.
const app = require("fastify")();

app.post("/calculator", (request, reply) => {
  try {
    reply.send({ result: calculate(request.body.expression) });
  } catch {
    reply.code(400).send({ error: "Invalid input" });
  }
});
app.listen({ port: 5000, host: "0.0.0.0" });
