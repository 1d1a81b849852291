import importlib
import pkgutil
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))  # for the tests' repositories and scripted agents

names = [
    module.name for module in pkgutil.iter_modules([str(HERE)]) if not (module.name.startswith("_") or module.ispkg)
]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"There is no benchmark {', '.join(sorted(unknown))}. Choose from: {', '.join(names)}")
for name in sys.argv[1:] or names:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {(module.__doc__ or '').strip().splitlines()[0]}", flush=True)
    module.main()
