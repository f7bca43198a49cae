from classmetrics.cli import main

main(prog_name="classmetrics")
