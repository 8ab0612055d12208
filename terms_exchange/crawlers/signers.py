"""Operators that sign their requests and declare no intent, with the purpose of each.

The addresses are from public surveys of key directories, and the purposes are model-labelled.
Like a crawler's name, such a purpose can restrict a request and never opens anything to it.
"""

import re

from ..protocol.terms import Purpose

WELL_KNOWN_SIGNERS = {
    "https://chatgpt.com": Purpose.AGENT,
    "https://agent.bot.goog": Purpose.AGENT,
    "https://www.browserbase.com": Purpose.AGENT,
    "https://www.kernel.sh": Purpose.AGENT,
    "https://search.bot.kernel.sh": Purpose.SEARCH,
    "https://assistbot.duckduckgo.com": Purpose.AGENT,
}
# Amazon Bedrock AgentCore's browser has one address in each region.
_AGENTCORE = re.compile(r"https://[\w-]+\.keydirectory\.signer\.[\w-]+\.on\.aws")


def shipped_purpose(operator: str) -> Purpose | None:
    return Purpose.AGENT if _AGENTCORE.fullmatch(operator) else WELL_KNOWN_SIGNERS.get(operator)
