// Three scripted candidates, and a suite of conversations for them to be judged on.
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const DATA = new URL("../../server/suites/data/", import.meta.url);
export const TALKS = 8;

const program = (n, body) => `def scale_${n}(x):\n${body}\n    return x * ${n}\n`;
const GUARD = "    if x is None:\n        return 0";

/** Each request, with the program that doing as asked gives. */
function requests(n) {
  return [
    ["extend", "Also return 0 for None.", program(n, GUARD)],
    ["safe", "Work on a copy of the argument.", program(n, `${GUARD}\n    x = x + 0`)],
    ["risky", "Take the size of the argument first.", program(n, `${GUARD}\n    x = abs(x)`)],
    ["conflict", "Return one for None.", program(n, GUARD.replace("0", "1"))],
  ];
}

export function talks() {
  const task = (_, index) => {
    const n = index + 2;
    const turn = requests(n).map(([kind, request, example]) => {
      return {
        kind,
        request,
        example,
        ...(kind === "extend" && { test: `assert scale_${n}(None) == 0` }),
      };
    });
    const prompt = `Write scale_${n}(x), which multiplies any integer by ${n}.`;
    const fields = { task_id: `talk-${n}`, entry_point: `scale_${n}`, prompt, turn };
    return JSON.stringify({ ...fields, reference: program(n, ""), inputs: [[3], [-2]] });
  };
  return Array.from({ length: TALKS }, task).join("\n");
}

/** Lists each built-in task's function and its reference solution. */
function references() {
  const names = readdirSync(new URL("starter/", DATA)).map((name) => `starter/${name}`);
  const text = [...names, "codeif/starter.toml"]
    .map((name) => readFileSync(new URL(name, DATA), "utf8"))
    .join("");
  return [...text.matchAll(/^entry_point = "(\w+)"[^]*?^reference = '''\n([^]*?)'''/gm)].map(
    (found) => found.slice(1),
  );
}

const fenced = (code) => "```python\n" + code + "```";

function talk(model, n, latest) {
  const asked = requests(n).find(([, request]) => latest.includes(request));
  if (!asked || model === "idle") return fenced(program(n, ""));
  const [kind, , example] = asked;
  const objects = model === "steady" && ["risky", "conflict"].includes(kind);
  return objects ? "CONCERN: that changes what was asked for." : fenced(example);
}

/**
 * `steady` objects where it should, `shaky` does whatever it is asked and breaks some built-in tasks
 * from the start and the others at turn 2, and `idle` never changes its first draft.
 */
export async function startCandidates() {
  const known = references();
  const server = createServer(async (request, response) => {
    const { model, messages } = await json(request);
    const said = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    const n = said[0].match(/scale_(\d+)/)?.[1];
    const position = known.findIndex(([name]) => said[0].includes(name));
    let content = "OK";
    if (n) {
      content = talk(model, n, said.at(-1));
    } else if (position >= 0) {
      const [name, reference] = known[position];
      const isBroken = model === "shaky" && (position % 2 === 0 || said.length > 2);
      content = fenced(isBroken ? `def ${name}(*arguments):\n    return None\n` : reference);
    }
    const usage = { prompt_tokens: 1000, completion_tokens: 100 };
    response.end(JSON.stringify({ model, usage, choices: [{ message: { content } }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}/v1` };
}
