import os
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_child_of_the_server_would_inherit_an_empty_stdin(serve):
    server = serve()
    assert os.path.realpath(f"/proc/{server.process.pid}/fd/0") == os.devnull
    assert server.call("jev_usage")["calls"] == 0
