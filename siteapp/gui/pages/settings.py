"""Settings: proxy, device, cap, look, starting at login, backup and the support bundle."""

from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QLineEdit

from coordinator.contract.errors import CohortiumError
from siteapp.federation.records import Settings
from siteapp.gui import autostart
from siteapp.gui.pages.ledger import change_cap
from siteapp.gui.preferences import choose_theme, chosen_theme
from siteapp.gui.session import LOG_FILE, Session
from siteapp.gui.text import epsilon_text, tr
from siteapp.gui.theme import apply_theme
from siteapp.gui.widgets.basics import Button, Card, Choice, Label, facts, restyle
from siteapp.gui.widgets.dialogs import ask_passphrase, choose_target, secret_field
from siteapp.gui.widgets.layouts import add, evenly, row
from siteapp.gui.widgets.page import Page
from siteapp.gui.worker import tasks
from siteapp.learning.graphics import Graphics


class SettingsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(tr("Settings"), tr("Cohortium contacts nothing but your coordinators."))
        assert session.home is not None
        self._session, self._home = session, session.home
        self._cap, self._graphics = Label(), Label(role="muted")
        cap = Card(
            tr("Privacy cap"),
            self._cap,
            None,
            row(Button(tr("Change the cap…"), lambda: change_cap(self, session)), None),
        )
        safe = tr(
            "The site's keys, ledger and studies, in one encrypted file. Back up after each "
            "study. To restore it, start Cohortium on a computer that has no site."
        )
        backup = Card(
            tr("Backup"), Label(safe), None, row(Button(tr("Back up…"), self._back_up), None)
        )
        contents = tr(
            "Versions, settings and where faults arose, for whoever supports you. It holds no "
            "patient data, file names or passwords."
        )
        support = Card(
            tr("Support"),
            Label(contents),
            None,
            row(Button(tr("Save a bundle…"), self._bundle), None),
        )
        add(
            self.body, evenly(self._network(), self._computer()), evenly(cap, backup, support), None
        )
        self._show_proxy()
        session.changed.connect(self.refresh_if_shown)

    @property
    def _settings(self) -> Settings:
        assert self._session.overview is not None
        return self._session.overview.settings

    def refresh(self) -> None:
        assert self._session.overview is not None
        cap = epsilon_text(self._session.overview.ledger.cap)
        self._cap.setText(
            tr("No patient may spend more than ε = {}, over all studies.").format(cap)
        )
        self._gpu.setChecked(self._settings.allow_gpu)
        self._graphics.setVisible(self._settings.allow_gpu)
        if not self._graphics.text():
            self._graphics.setText(tr("Looking for a graphics card…"))
            self._session.worker.start(tasks.support.graphics).then(self._show_graphics)
        self._at_login.setChecked(not self._session.is_demo and autostart.is_enabled())

    def _network(self) -> Card:
        modes = {"": tr("As the system says"), "direct": tr("None"), "manual": tr("The one below")}
        self._mode = Choice(tr("Proxy"), modes)
        self._address, self._user, self._password = QLineEdit(), QLineEdit(), secret_field()
        self._address.setPlaceholderText("proxy.example.org:3128")
        self._mode.currentIndexChanged.connect(self._enable_fields)
        fields = {
            tr("Proxy"): self._mode,
            tr("Address"): self._address,
            tr("User name"): self._user,
            tr("Password"): self._password,
        }
        save = Button(tr("Save the proxy"), self._save_proxy)
        return Card(tr("Network"), facts(fields.items()), row(None, save))

    def _computer(self) -> Card:
        themes = {"system": tr("As the system says"), "light": tr("Light"), "dark": tr("Dark")}
        self._theme = Choice(tr("Theme"), themes, chosen_theme(self._home))
        self._theme.activated.connect(self._change_theme)
        self._gpu = QCheckBox(tr("Train on the graphics card, if there is one"))
        self._gpu.clicked.connect(lambda on: self._save(replace(self._settings, allow_gpu=on)))
        self._at_login = QCheckBox(tr("Start Cohortium when I log in"))
        self._at_login.setEnabled(not self._session.is_demo)
        self._at_login.clicked.connect(self._change_autostart)
        resumes = tr(
            "Studies that you have joined then carry on by themselves after a restart. A site "
            "with a passphrase asks for it first."
        )
        return Card(
            tr("This computer"),
            facts([(tr("Theme"), self._theme)]),
            self._gpu,
            self._graphics,
            self._at_login,
            Label(resumes, "muted"),
            None,
        )

    def _show_graphics(self, graphics: Graphics) -> None:
        self._graphics.setText(graphics.text)
        restyle(
            self._graphics, "role", "" if graphics.state in ("cpu-build", "driver") else "muted"
        )

    def _show_proxy(self) -> None:
        proxy = self._settings.proxy
        manual = proxy not in ("", "direct")
        self._mode.setCurrentIndex(2 if manual else int(proxy == "direct"))
        if manual:
            parts = urlsplit(proxy)
            self._address.setText(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
            self._user.setText(unquote(parts.username or ""))
            self._password.setText(unquote(parts.password or ""))
        self._enable_fields()

    def _enable_fields(self) -> None:
        for field in (self._address, self._user, self._password):
            field.setEnabled(self._mode.value == "manual")

    def _save_proxy(self) -> None:
        proxy = self._mode.value
        if proxy == "manual":
            scheme, _, address = self._address.text().strip().rpartition("://")
            user, password = (quote(f.text(), safe="") for f in (self._user, self._password))
            proxy = f"{scheme or 'http'}://{f'{user}:{password}@' if user else ''}{address}"
        self._save(replace(self._settings, proxy=proxy))

    def _save(self, settings: Settings) -> None:
        def saved(_: None) -> None:
            self._session.refresh(lambda: self.succeed(tr("Saved.")))
            self._session.fetch_all_offers()

        job = self._session.worker.call(tasks.site.change_settings, settings)
        job.then(saved).on_failure(self.fail)

    def _change_theme(self) -> None:
        choose_theme(self._home, self._theme.value)
        apply_theme(self._theme.value)

    def _change_autostart(self, enabled: bool) -> None:
        try:
            autostart.set_enabled(enabled, self._home)
        except CohortiumError as error:
            self.banner.say("error", str(error))
        self.refresh()

    def _back_up(self) -> None:
        def choose(passphrase: str) -> None:
            def save(path: Path) -> None:
                job = self._session.worker.start(tasks.site.back_up, path, passphrase)
                self.report_saving(job, path)

            choose_target(self, title, self._session.file_name("site.backup"), save)

        title = tr("Back up the site")
        text = tr("Choose a passphrase for the backup. Without it, nobody can restore it.")
        ask_passphrase(self, title, text, choose, new=True)

    def _bundle(self) -> None:
        def save(path: Path) -> None:
            job = self._session.worker.start(tasks.support.bundle, self._home / LOG_FILE, path)
            self.report_saving(job, path)

        choose_target(
            self, tr("Save a support bundle"), self._session.file_name("support.zip"), save
        )
