"""A real EVM chain on loopback that passes for Base, and a real x402 facilitator on it."""

import json
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import requests
from eth_account import Account
from mpp.methods.evm import BASE_USDC
from web3 import HTTPProvider, Web3

from ..facilitator import PAY_TO, Wallet
from ..servers import CHECKOUT, HOST, PATIENCE, Server, find_program, run


class Packages:
    """The programs of package.json, installed in `folder`."""

    def __init__(self, folder):
        self.node, self.folder = find_program("node", "nodejs"), folder
        shutil.copytree(Path(__file__).parent, folder, dirs_exist_ok=True)
        run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)

    def script(self, name, **given):
        return json.loads(run(self.node, name, json.dumps(given), cwd=self.folder))


class Chain(Server):
    """anvil, with Token.sol at USDC's address. It mines each transaction as it comes."""

    network = BASE_USDC.network

    def __init__(self, packages):
        super().__init__()
        self.packages = packages
        self.url = f"http://{HOST}:{self.port}"
        provider = HTTPProvider(self.url, {"timeout": PATIENCE}, exception_retry_configuration=None)
        self.web3 = Web3(provider)

    def command(self):
        # npm installs only the build for this machine.
        [anvil] = self.packages.folder.glob("node_modules/@foundry-rs/anvil-*/bin/anvil")
        address = ["--host", HOST, "--port", self.port]
        return [anvil, *address, "--chain-id", BASE_USDC.chain_id, "--accounts", 1, "--quiet"]

    def answers(self):
        return self.web3.eth.chain_id

    def start(self):
        super().start()
        token = self.packages.script("compile.js")
        self.call("anvil_setCode", BASE_USDC.address, token["code"])
        self.token = self.web3.eth.contract(BASE_USDC.address, abi=token["abi"])

    def call(self, method, *parameters):
        return self.web3.manager.request_blocking(method, parameters)

    def wallet(self, units=100_000_000):
        """Return a wallet that has tokens, and nothing with which to pay for gas."""
        wallet, [minter] = Wallet(), self.web3.eth.accounts
        minting = self.token.functions.mint(wallet.address, units).transact({"from": minter})
        self.web3.eth.wait_for_transaction_receipt(minting, PATIENCE)
        return wallet

    def balance(self, address):
        return self.token.functions.balanceOf(address).call()

    def transfers(self, payer):
        """Return the payee and the amount of each transfer from `payer`, by its transaction."""
        events = self.token.events.Transfer.get_logs({"from": payer}, from_block=0)
        return {e.transactionHash.to_0x_hex(): (e.args.to, e.args.value) for e in events}

    @contextmanager
    def not_mining(self):
        self.call("evm_setAutomine", False)
        try:
            yield
        finally:
            self.call("evm_mine")
            self.call("evm_setAutomine", True)


class RealFacilitator(Server):
    """After `seconds_to_confirm` with its transaction unmined, it says `settlement_pending`."""

    # Or it would wait for the site's idle connections.
    stop_signal = signal.SIGKILL

    def __init__(self, chain, seconds_to_confirm=PATIENCE):
        super().__init__()
        self.chain, self.seconds_to_confirm = chain, seconds_to_confirm
        self.account = Account.create()
        self.url = f"http://{HOST}:{self.port}"

    @property
    def settings(self):
        """The WALLETS setting of a site that settles here."""
        return {"FACILITATOR": self.url, "NETWORK": self.chain.network, "PAY_TO": PAY_TO}

    def prepare(self):
        self.chain.call("anvil_setBalance", self.account.address, hex(Web3.to_wei(100, "ether")))

    def command(self):
        key = self.account.key.to_0x_hex()
        arguments = self.chain.url, self.chain.network, key, self.seconds_to_confirm
        return [
            *(sys.executable, "-m", "gunicorn"),
            f"{__name__}.facilitator:application{arguments!r}",
            f"--pythonpath={CHECKOUT}",
            f"--bind={HOST}:{self.port}",
            "--no-control-socket",
            "--threads=8",
            f"--timeout={PATIENCE}",
        ]

    def answers(self):
        return requests.get(f"{self.url}/supported", timeout=PATIENCE).ok
