from primer_site.cli import main

main(prog_name="primer")
