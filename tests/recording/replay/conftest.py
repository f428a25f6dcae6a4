import pytest

from tests.support.recording import writer_in
from tests.support.reruns import agent, model, turns


@pytest.fixture
def writer(tmp_path):
    return writer_in(tmp_path)


@pytest.fixture
def trace(writer):
    list(agent(model(writer, turns())))
    return writer.path
