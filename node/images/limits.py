"""The `[limits]` section: sizes above what real scanners make, past which input is refused before it is decoded."""

from pydantic import BaseModel, ConfigDict, PositiveInt


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    pixels_per_frame: PositiveInt = 4096 * 4096
    frames_per_object: PositiveInt = 10_000
    bytes_per_object: PositiveInt = 4 * 1024**3
    images_per_study: PositiveInt = 2_000

    def refusal(self, **amounts: int) -> str | None:
        """Why the amounts, each named after its limit, are refused; or None if all are within their limits."""
        for key, amount in amounts.items():
            if amount > (limit := getattr(self, key)):
                return f"{amount:,} {key.replace('_', ' ')} is over the limit of {limit:,} (limits.{key})."
        return None
