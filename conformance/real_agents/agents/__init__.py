"""Lists the agents under test. Each agent has its own module."""

from agents.base import Agent, HookedAgent
from agents.chat_completions import OpenCode, Qwen
from agents.claude import Claude
from agents.codex import Codex
from agents.gemini import Gemini

# The gate has hooks for these.
AGENTS: list[HookedAgent] = [Claude(), Codex(), Gemini()]
PRESETS: list[Agent] = [*AGENTS, OpenCode(), Qwen()]
