from terms_exchange.payments.contract import HOLD_SECONDS, Code, PaymentMethod, Refusal

from .format import HEADER, CouponFormat
from .models import Coupon


class Coupons(CouponFormat, PaymentMethod):
    """A coupon buys one page, for the operator to whom it was given."""

    def advice(self, sale):
        return "Send a coupon in Access-Coupon."

    def check(self, sale):
        code = sale.headers[HEADER]
        if not code.isalnum():
            raise invalid(sale, "A coupon has only letters and digits.")
        return code

    def hold(self, sale, code):
        free = unspent(sale, code).filter(held_until__lt=sale.now)
        if not free.update(held_until=sale.now + HOLD_SECONDS):
            raise invalid(sale, "That coupon is unknown, spent or in use.")

    def settle(self, sale, code):
        if not unspent(sale, code).update(is_spent=True):
            raise invalid(sale, "That coupon was spent meanwhile.")
        return {"coupon": code}

    def release(self, sale, code):
        # If this hold has lapsed, the coupon may be held by another request.
        unspent(sale, code).filter(held_until=sale.now + HOLD_SECONDS).update(held_until=0)


def unspent(sale, code):
    return Coupon.objects.filter(code=code, operator=sale.operator, is_spent=False)


def invalid(sale, detail):
    return Refusal(Code.PAYMENT_INVALID, detail, price=sale.price)
