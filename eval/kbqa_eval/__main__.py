from kbqa_eval.cli import main

main()
