from siteapp.cli.main import main

main(prog_name="cohortium-site")
