"""Jobs on the workers of a Dask cluster. Records come back over the network and are stored here."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from skipnb.errors import SkipnbError
from skipnb.training.own.checks import check
from skipnb.training.records import Record
from skipnb.training.sweeps.jobs import UNFINISHED, Job
from skipnb.training.sweeps.store import Store

CONNECT_SECONDS = 10

# torch's seed and thread count belong to the process, so a worker with several threads still
# trains one job at a time.
_ONE_AT_A_TIME = threading.Lock()


def run_on_cluster(
    jobs: Sequence[Job],
    store: Store,
    device: str | None,
    address: str,
    finished: Callable[[], object],
) -> None:
    try:
        import distributed
    except ImportError as error:
        raise SkipnbError(
            'A scheduler needs Dask. In the book\'s folder, run: pip install ".[dask]"'
        ) from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkipnbError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from error
    with _without_dasks_tracebacks(), client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise SkipnbError(
                f"The scheduler at {address} has no workers. "
                f"Start one with: dask worker {address} --nthreads 1"
            ) from error
        (store.folder / UNFINISHED).mkdir(parents=True, exist_ok=True)
        futures = {client.submit(_work, job, store, device, pure=False): job for job in jobs}
        failure: BaseException | None = None
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                records = future.result()
            except (Exception, distributed.CancelledError) as error:
                failure = error  # the other jobs may still finish, so keep collecting
                continue
            store.add(records)
            finished()
        if isinstance(failure, distributed.CancelledError):
            raise SkipnbError(
                f"The scheduler at {address} was lost, or restarted. Finished runs are saved: "
                "once it is back, repeat the command to train the rest."
            ) from failure
        if failure:
            raise SkipnbError(
                f"A job failed on the cluster at {address}: {failure!r}. Finished runs are saved: "
                "mend the cause, and repeat the command to train the rest."
            ) from failure


@contextmanager
def _without_dasks_tracebacks() -> Iterator[None]:
    """Its client logs each failure at length, and then reports it to us as well."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _work(job: Job, store: Store, device: str | None) -> list[Record]:
    with _ONE_AT_A_TIME:
        check(job.configs[0])
        if not (store.folder / UNFINISHED).is_dir():
            return job.train(device)
        # This worker sees the results folder, so a successor can take up its checkpoint.
        job.complete(store, device)
        return [store[config].in_memory() for config in job.configs]
