from followspot.cli.main import main

raise SystemExit(main())
