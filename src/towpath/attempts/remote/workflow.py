"""The only workflow: one activity, tried once. It must never change, or Temporal could not replay those in flight."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW, ATTEMPT, RELEASE = "towpath-errand", "towpath-attempt", "towpath-release"


@dataclass
class ActivityRoute:
    activity: str
    queue: str
    start_within: float
    heartbeat_within: float


@workflow.defn(name=WORKFLOW, sandboxed=False)
class OneActivityWorkflow:
    @workflow.run
    async def run(self, route: ActivityRoute, message: bytes) -> bytes:
        answer: bytes = await workflow.execute_activity(
            route.activity,
            message,
            result_type=bytes,
            task_queue=route.queue,
            schedule_to_start_timeout=timedelta(seconds=route.start_within),
            start_to_close_timeout=timedelta(days=365),  # the supervisor keeps the attempt's own deadlines
            heartbeat_timeout=timedelta(seconds=route.heartbeat_within),
            retry_policy=RetryPolicy(maximum_attempts=1),  # whether to try again is for the core
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return answer
