"""The x402 package's own facilitator, behind the three endpoints of its HTTP interface."""

from flask import Flask, request
from x402 import x402FacilitatorSync
from x402.mechanisms.evm import FacilitatorWeb3Signer
from x402.mechanisms.evm.exact import register_exact_evm_facilitator
from x402.schemas import PaymentPayload, PaymentRequirements


def application(rpc_url, network, key, seconds_to_confirm):
    signer = FacilitatorWeb3Signer(key, rpc_url, confirmation_timeout_seconds=seconds_to_confirm)
    facilitator = register_exact_evm_facilitator(x402FacilitatorSync(), signer, networks=network)
    app = Flask(__name__)

    @app.get("/supported")
    def supported():
        return _json(facilitator.get_supported())

    @app.post("/<any(verify, settle):step>")
    def verify_or_settle(step):
        payment = PaymentPayload.model_validate(request.json["paymentPayload"])
        required = PaymentRequirements.model_validate(request.json["paymentRequirements"])
        answer = _json(getattr(facilitator, step)(payment, required))
        print(step, answer, flush=True)
        return answer

    return app


def _json(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
