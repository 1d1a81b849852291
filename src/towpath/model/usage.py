"""What a model was paid for."""

from towpath.model.record import Record


class Usage(Record, frozen=True):
    """`input_tokens` leaves out the cache. A `cost_usd` of None is unknown, which is not zero."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        """All but cache reads, which are cheap and would swamp the rest."""
        return self.input_tokens + self.output_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            sum(costs) if costs else None,
        )

    def since(self, earlier: "Usage") -> "Usage":
        """The tokens added to a running total."""
        return Usage(
            max(0, self.input_tokens - earlier.input_tokens),
            max(0, self.output_tokens - earlier.output_tokens),
            max(0, self.cache_read_tokens - earlier.cache_read_tokens),
            max(0, self.cache_write_tokens - earlier.cache_write_tokens),
        )


class Allowance(Record, frozen=True):
    """What may be spent. None is no limit."""

    tokens: int | None = None
    usd: float | None = None
