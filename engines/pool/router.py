"""Has Ray Serve send a request to the copy that `Balance` chose."""

from ray.serve.request_router import PendingRequest, RequestRouter, RunningReplica


class NamedCopyRouter(RequestRouter):
    """A call's `session_id` names its replica. If that one is gone, the call waits to be cancelled."""

    async def choose_replicas(
        self, candidate_replicas: list[RunningReplica], pending_request: PendingRequest | None = None
    ) -> list[list[RunningReplica]]:
        assert pending_request
        pending_request.routing_context.should_backoff = True
        named = pending_request.metadata.session_id
        return [[replica for replica in candidate_replicas if replica.replica_id.unique_id == named]]
