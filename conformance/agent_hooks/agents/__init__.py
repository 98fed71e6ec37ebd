"""Lists the agents under test. Each agent has its own module."""

from agents.base import Agent
from agents.claude import Claude
from agents.codex import Codex
from agents.gemini import Gemini

AGENTS: list[Agent] = [Claude(), Codex(), Gemini()]
