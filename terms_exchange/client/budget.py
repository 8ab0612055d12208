from threading import Lock

from ..protocol.money import Price, parse_amount


class Budget:
    """The most that may be spent, in all and on one request. Threads and sessions can share it."""

    def __init__(self, amount: str, currency: str, *, per_request: str | None = None) -> None:
        self.total = Price.parse(amount, currency)
        self._per_request = self.total.micros if per_request is None else parse_amount(per_request)
        self._committed = 0
        self._spent = 0
        self._lock = Lock()

    @property
    def committed(self) -> Price:
        """What sites could charge: each voucher handed out, and each bid that is open or spent."""
        return Price(self._committed, self.total.currency)

    @property
    def spent(self) -> Price:
        """The sum of the verified receipts, and of each offer whose answer may hide a charge."""
        return Price(self._spent, self.total.currency)

    def commit(self, price: Price) -> bool:
        with self._lock:
            left = min(self.total.micros - self._committed, self._per_request)
            if affordable := Price(left, self.total.currency).covers(price):
                self._committed += price.micros
            return affordable

    def cancel(self, price: Price) -> None:
        """Undo a `commit`, or the part of it that cannot be charged any more."""
        with self._lock:
            self._committed -= price.micros

    def record(self, price: Price) -> None:
        with self._lock:
            self._spent += price.micros
