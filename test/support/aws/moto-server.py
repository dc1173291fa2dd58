"""Runs moto on loopback with its Step Functions interpreter turned on.

Usage: moto-server.py DIRECTORY

Unix sockets in DIRECTORY join this process to the test, so the two may be in different network
namespaces: `api.sock` leads to moto, and Lambda invocations leave through `lambda.sock`.
The process ends when its standard input does, so it cannot outlive the test.
"""

import copy
import http.client
import logging
import os
import re
import socket
import sys
import threading

from moto.core.config import default_user_config
from moto.events.models import Rule
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.stepfunctions import models
from moto.stepfunctions.parser.asl.eval.environment import Environment
from moto.stepfunctions.parser.asl.eval.program_state import ProgramStopped
from moto.stepfunctions.parser.models import stepfunctions_parser_backends
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

DIRECTORY = sys.argv[1]
INVOKE = re.compile(r"/2015-03-31/functions/[^/]+/invocations")


def enable_interpreter():
    default_user_config["stepfunctions"] = {"execute_state_machine": True}
    # StartExecution deep-copies the machine, which fails once it holds an execution and its locks.
    models.StateMachine.__deepcopy__ = lambda machine, _memo: copy.copy(machine)
    # CloudFormation would put machines in the backend that does not execute them.
    models.stepfunctions_backends = stepfunctions_parser_backends


def keep_stopped_executions_aborted():
    # Stopping an execution inside a Map or a Parallel raises an error, which would turn ABORTED into FAILED.
    set_error = Environment.set_error

    def set_error_unless_stopped(environment, error):
        if not isinstance(environment.program_state(), ProgramStopped):
            set_error(environment, error)

    Environment.set_error = set_error_unless_stopped


def leave_delivery_to_test():
    # moto takes a schedule's rule to match every event, and then fails on a target that is a state machine.
    Rule.send_to_targets = lambda *_args, **_options: None


def invoke_in_test(request):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.connect(os.path.join(DIRECTORY, "lambda.sock"))
        connection.request("POST", request.path, request.get_data())
        reply = connection.getresponse()
        headers = [pair for pair in reply.getheaders() if pair[0].lower().startswith("x-amz-")]
        return Response(reply.read(), reply.status, headers)
    finally:
        connection.close()


def main():
    enable_interpreter()
    keep_stopped_executions_aborted()
    leave_delivery_to_test()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = DomainDispatcherApplication(create_backend_app)

    def application(environ, start_response):
        is_invoke = INVOKE.fullmatch(environ["PATH_INFO"])
        handler = invoke_in_test(Request(environ)) if is_invoke else moto
        return handler(environ, start_response)

    loopback = make_server("127.0.0.1", 0, application, threaded=True)
    unix = make_server(f"unix://{DIRECTORY}/api.sock", 0, application, threaded=True)
    # The interpreter sends its own calls to this port.
    os.environ["MOTO_PORT"] = str(loopback.port)
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{loopback.port}"
    for server in (loopback, unix):
        threading.Thread(target=server.serve_forever, daemon=True).start()

    print(f"listening {loopback.port}", flush=True)
    sys.stdin.read()
    # Executions run on threads that a plain exit would wait for.
    os._exit(0)


main()
