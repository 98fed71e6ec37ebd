"""Defines the Inspect AI task for the conversation benchmark.

The task has no scorer. It runs in the peers' virtual environment.
"""

# Inspect AI is not installed where the types are checked.
# mypy: disable-error-code="import-not-found, untyped-decorator"

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def conversation(turns: int) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        for turn in range(1, turns):
            state.messages.append(ChatMessageUser(content=f"Turn {turn}: refine the function."))
            state = await generate(state)
        return state

    return solve


@task
def trivial(tasks: int, turns: int) -> Task:
    prompts = [f"Return twice the integer n, such as {2 * n} for {n}." for n in range(tasks)]
    return Task(dataset=[Sample(input=prompt) for prompt in prompts], solver=conversation(turns))
