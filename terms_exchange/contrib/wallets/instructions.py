"""What the licensing page says about wallets."""

import shlex

from ...payments.contract import Example, Instructions, Step
from .authorization import Transfer

INSTALL = Step(
    "Install an x402 client, and put the private key of a wallet that holds the token in "
    "WALLET_KEY. The wallet pays no fee for the transfer.",
    "pip install 'x402[evm,requests]'",
)

_SCRIPT = """\
import os, sys
from eth_account import Account
from x402 import x402ClientSync
from x402.http.clients import x402_requests
from x402.mechanisms.evm.exact import register_exact_evm_client

wallet = register_exact_evm_client(x402ClientSync(), Account.from_key(os.environ["WALLET_KEY"]))
{request}
print(response.status_code, response.text)
"""
_GET = "response = x402_requests(wallet).get(sys.argv[1])"
_TOP_UP = """\
from terms_exchange.client import PrivateKey, TermsSession
from x402.http.clients import x402_http_adapter

wallet.set_spend_controls({"max_amount_per_payment": sys.argv[2]})
key = PrivateKey.parse(open("bot.key", "rb").read())
session = TermsSession(key, os.environ["OPERATOR"], purpose=None)
session.mount(sys.argv[1], x402_http_adapter(wallet))
response = session.post(f"{sys.argv[1]}account/top-up/{sys.argv[2]}/")"""


def for_a_page(example: Example, asked: Transfer) -> Instructions:
    steps = [
        Step(
            f"Each 402 asks for its price in the token {asked.name} ({asked.asset}) on the network "
            f"{asked.network}, paid to {asked.pay_to}. Any client for x402 version 2 or MPP can "
            "pay it, with no account and no signed request."
        ),
        INSTALL,
        Step(
            "Fetch a page. The client pays if the answer is a 402, and the page then has a receipt "
            "in Access-Receipt. A page that is open to readers has a price only for a crawler that "
            "signs or gives a known name.",
            _script(_GET, example.page_url),
        ),
    ]
    details = {
        "protocols": ["x402", "mpp"],
        "network": asked.network,
        "asset": asked.asset,
        "pay_to": asked.pay_to,
    }
    return Instructions("A wallet", steps, details)


def for_a_top_up(example: Example) -> list[Step]:
    text = (
        f"Top up 10 {example.price.currency} from the wallet. The signed request is answered with "
        "a 402 for that amount, which any client for x402 or MPP can pay."
    )
    return [INSTALL, Step(text, _script(_TOP_UP, example.api_url, "10"))]


def _script(request: str, *arguments: str) -> str:
    return f"python - {shlex.join(arguments)} <<'END'\n{_SCRIPT.format(request=request)}END"
