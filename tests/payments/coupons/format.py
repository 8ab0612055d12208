from terms_exchange.payments.contract import Confirmation, PaymentFormat

HEADER = "access-coupon"


class CouponFormat(PaymentFormat):
    name = "coupon"
    headers = (HEADER,)
    invoiced = False

    @classmethod
    def check_evidence(cls, paid):
        code = paid.payment.get("coupon")
        if not code or paid.headers.get(HEADER) != code:
            raise ValueError("the request did not offer that coupon")
        return Confirmation(spent=code)
