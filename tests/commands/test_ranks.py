import socket

import pytest

from halluspan.commands.blocks import REMOTE_ROWS

pytestmark = pytest.mark.slow


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


@pytest.fixture
def start_rank(start, port):
    """A process as torchrun starts it on a machine of its own, where no agent stops it for another's sake."""
    variables = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2", "LOCAL_RANK": "0"}
    return lambda rank, *words: start("-m", "halluspan", *words, RANK=str(rank), **variables)


def test_a_killed_rank_stops_the_other_and_torchrun_resumes_to_the_same_bytes(job, start, start_rank, port):
    ranks = [start_rank(rank, *job.words) for rank in (0, 1)]
    job.on_row[3 * REMOTE_ROWS + 1] = ranks[1].kill
    assert "another process stopped" in ranks[0].communicate()[1]
    assert (ranks[0].returncode, job.out.read_text()) == (1, "earlier")

    job.asked.clear()
    options = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    torchrun = start("-m", "torch.distributed.run", *options, "-m", "halluspan", *job.words)
    said = torchrun.communicate()[1]
    assert torchrun.returncode == 0, said
    assert said.count("Resuming") == 1
    assert sorted(job.asked) == list(range(2 * REMOTE_ROWS + 1, job.count + 1))
    assert job.out.read_bytes() == job.whole
    assert list(job.out.parent.iterdir()) == [job.out]


def test_ranks_with_different_evidence_are_refused(job, start_rank):
    for process in [start_rank(rank, *job.words, "-e", f"Text {rank}.") for rank in (0, 1)]:
        assert "the processes differ" in process.communicate()[1]
        assert process.returncode == 1
    assert job.out.read_text() == "earlier"
