"""A worker's slots, shared by its two queues. It asks the common one for work only while it has room."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from temporalio.worker import (
    CustomSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
)


class Slots(CustomSlotSupplier):
    def __init__(self, total: int) -> None:
        self.free = asyncio.Semaphore(total)
        self._total = total
        self._claims = 0  # the common queue's permits, and the orders from the worker's own
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        while self._claims >= self._total:
            self._changed.clear()
            await self._changed.wait()
        self._claims += 1
        return SlotPermit()

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        """A reserved slot already counts."""

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._give_back)  # Temporal calls from a thread of its own

    def _give_back(self) -> None:
        self._claims -= 1
        self._changed.set()

    @asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        self._claims += 1
        try:
            yield
        finally:
            self._give_back()
