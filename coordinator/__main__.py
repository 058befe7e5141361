from coordinator.cli import main

main(prog_name="cohortium-coordinator")
