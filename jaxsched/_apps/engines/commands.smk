# The workflow of `jaxsched run`, which copies it beside `tasks.json`. The shell sees only paths of ours: each
# command lies in a script, and a copy of that marks its task as done.
import json
import pathlib

JAXSCHED_RUN = json.loads(pathlib.Path(workflow.basedir, "tasks.json").read_text())
JAXSCHED_TASKS = JAXSCHED_RUN["tasks"]


def stated(key):
    return lambda wildcards: JAXSCHED_TASKS[f"done/{wildcards.id}"].get(key)


rule all:
    input: JAXSCHED_RUN["wanted"]


rule task:
    input: stated("parents")
    output: "done/{id}"
    log: "logs/{id}.log"
    threads: stated("cores")
    resources: **{name: stated(name) for name in JAXSCHED_RUN["resources"]}
    # Snakemake would take braces in a plain text for wildcards.
    params:
        folder=lambda _: JAXSCHED_RUN["folder"],
        script=lambda wildcards: f"{workflow.basedir}/commands/{wildcards.id}",
    shell:
        """
        status=0
        (cd {params.folder:q} && exec bash {params.script:q}) < /dev/null > {log} 2>&1 || status=$?
        if [ $status = 0 ]; then cp {params.script:q} {output}; else echo "exit status $status" >> {log}; fi
        exit $status
        """
