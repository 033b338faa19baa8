"""spark-submit on a master and two workers, whose Python has nothing but the archive that docs/deployment.md makes."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from quickstart import ROOT, check_outputs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")


@pytest.fixture(scope="module")
def cluster(spark_programs, uv, wheel, tmp_path_factory):
    home, programs = tmp_path_factory.mktemp("cluster"), spark_programs
    uv("venv", "--python", sys.executable, home / "bare")
    uv("pip", "install", "--python", sys.executable, "--target", home / "libs", wheel)
    # With the bytecode of the modules that are used, which each executor would otherwise compile.
    imports = "import pandas, pyarrow.compute, fuzzyspark.api.group, fuzzyspark.api.lookup"
    subprocess.run([home / "bare/bin/python", "-c", imports], cwd=home / "libs", env={}, check=True)
    shutil.make_archive(home / "libs", "tar", home, "libs")
    java = f"{programs.quick_java} -Dspark.master.rest.enabled=false"

    with ExitStack() as stack:

        def start(name, program, *arguments):
            port, log = programs.free_port(), home / name / "log"
            log.parent.mkdir()
            command = ["spark-class", f"org.apache.spark.deploy.{program}", "--host", "127.0.0.1", "--port", str(port)]
            env = {"SPARK_DAEMON_JAVA_OPTS": java, "SPARK_LOCAL_DIRS": str(log.parent), "PYTHONPATH": ""}
            return port, stack.enter_context(
                programs.serving([*command, "--webui-port", "0", *arguments], port, log, env)
            )

        master = f"spark://127.0.0.1:{start('master', 'master.Master')[0]}"
        workers = [
            start(name, "worker.Worker", "--cores", "1", "--memory", "1g", "--work-dir", home / name, master)[1]
            for name in ("first", "second")
        ]

        def submit(script, *arguments):
            conf = {
                **programs.quick_conf,
                "spark.executorEnv.PYTHONPATH": "shipped/libs",
                "spark.pyspark.python": home / "bare/bin/python",
                "spark.pyspark.driver.python": sys.executable,
                "spark.ui.enabled": "false",
                "spark.driver.extraJavaOptions": programs.quick_java,
                "spark.executor.extraJavaOptions": programs.quick_java,
                "spark.cores.max": 2,
                "spark.scheduler.minRegisteredResourcesRatio": 1,
                "spark.shuffle.io.maxRetries": 0,  # or each fetch waits 15 s for the dead executor
            }
            command = [programs.bin / "spark-submit", "--master", master, "--archives", f"{home / 'libs.tar'}#shipped"]
            command += [part for item in conf.items() for part in ("--conf", "{}={}".format(*item))]
            done = subprocess.run([*command, script, *arguments], env=programs.env, capture_output=True, timeout=900)
            assert done.returncode == 0, re.sub(r"(?m)^(\tat |.* INFO ).*\n", "", (done.stdout + done.stderr).decode())
            return done.stdout.decode()

        yield SimpleNamespace(submit=submit, workers=[str(worker.pid) for worker in workers])
    shutil.rmtree(home, ignore_errors=True)


def test_a_job_file_runs_and_a_lost_executor_never_changes_a_result(cluster, folder):
    """In one application, since starting its driver and executors takes longer than its jobs do."""
    said = cluster.submit(Path(__file__).with_name("losing_an_executor.py"), ROOT / "jobs/run.py", *cluster.workers)
    check_outputs(folder)
    assert said.count("on the Spark engine") == 2  # though the job has no SQL, and the local engine could run it
    outcomes = json.loads(Path("outcomes.json").read_text())
    assert outcomes["rows"] == 50
    assert outcomes["unshared"]["said"].startswith("ConfigError: the driver and the executors do not all see")
    assert outcomes["scratch"] == {"said": "same", "killed": True}
    assert not list(Path("scratch").iterdir())
    said = outcomes["checkpoints"]["said"]
    assert outcomes["checkpoints"]["killed"] and (said == "same" or "Checkpoint block" in said), said
