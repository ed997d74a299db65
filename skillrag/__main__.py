from skillrag.cli import main

raise SystemExit(main())
