; Installs for one user. The site's keys, ledger and audit log are elsewhere, and are never named here.
Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
; NSIS holds 2 GB at most, for which CUDA's libraries need the slower compressor.
SetCompressor {{ "lzma" if target.suffix else "zlib" }}
AllowSkipFiles off

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh

!define UNINSTALLER "uninstall-cohortium.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Cohortium"
!define TYPE "Software\Classes\Cohortium.Invitation"
!define PYTHON "$INSTDIR\runtime\pythonw.exe"
!define ICON "$INSTDIR\runtime\cohortium.ico"
!define STATUS_RUNNING 3
!define STATUS_BAD_FOLDER 4

Name "Cohortium"
OutFile "{{ output }}"
InstallDir "$LOCALAPPDATA\Programs\Cohortium"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation
BrandingText "Cohortium {{ version }}, {{ target.flavour | upper }} flavour"
VIProductVersion "{{ version }}.0"
VIAddVersionKey ProductName "Cohortium"
VIAddVersionKey ProductVersion "{{ version }}"
VIAddVersionKey FileVersion "{{ version }}"
VIAddVersionKey FileDescription "Cohortium Setup"
VIAddVersionKey LegalCopyright ""
{% if signer %}
!uninstfinalize 'sh "{{ signer }}" "%1"' = 0
!finalize 'sh "{{ signer }}" "%1"' = 0
{% endif %}

!define MUI_ICON "{{ icon }}"
!define MUI_UNICON "{{ icon }}"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${NSISDIR}\Contrib\Graphics\Wizard\nsis3-metro.bmp"
!define MUI_PAGE_HEADER_TEXT "Install Cohortium"
!define MUI_PAGE_HEADER_SUBTEXT "{{ summary }}"
!define MUI_DIRECTORYPAGE_TEXT_TOP "Cohortium is installed for you alone. It needs no administrator \
    and downloads nothing.$\n$\nIf you have used it before, your site's keys, ledger and audit log \
    stay as they are."
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TITLE "Cohortium is installed"
!define MUI_FINISHPAGE_TEXT "Open it from the Start menu, or double-click an invitation."
!define MUI_FINISHPAGE_RUN "${PYTHON}"
!define MUI_FINISHPAGE_RUN_PARAMETERS "-m siteapp.launch"
!define MUI_FINISHPAGE_RUN_TEXT "Open Cohortium now"
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program. Your site's keys, ledger and audit log \
    are kept."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse status message
  MessageBox MB_OK|MB_ICONSTOP "${message}" /SD IDOK
  SetErrorLevel ${status}
  Abort
!macroend

; A library that is loaded can't be opened for writing.
!macro WaitUntilClosed folder
  !define /redef LIBRARY "${folder}\runtime\python{{ python | replace(".", "") }}.dll"
  ${DoWhile} ${FileExists} "${LIBRARY}"
    ClearErrors
    FileOpen $0 "${LIBRARY}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Cohortium is running. Close it, and any \
        cohortium-site command, and then press Retry." /SD IDCANCEL IDCANCEL`
      SetErrorLevel ${STATUS_RUNNING}
      Quit
    ${EndIf}
  ${Loop}
!macroend

; Each version's uninstaller knows that version's files, so no old module is left.
!macro Uninstall folder options
  ${If} ${FileExists} "${folder}\${UNINSTALLER}"
    !insertmacro WaitUntilClosed "${folder}"
    DetailPrint "Removing the earlier version"
    StrCpy $0 2
    ExecWait '"${folder}\${UNINSTALLER}" /S ${options} _?=${folder}' $0
    ${If} $0 != 0
      !insertmacro Refuse $0 "The version in ${folder} could not be removed."
    ${EndIf}
    Delete "${folder}\${UNINSTALLER}"
    RMDir "${folder}"
  ${EndIf}
!macroend

!macro Announce
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
  ${RefreshShellIcons}
!macroend

Function CheckFolder
  StrLen $0 $INSTDIR
  ${If} $0 > {{ longest_folder }}
    !insertmacro Refuse ${STATUS_BAD_FOLDER} "Choose a folder whose path has at most {{ longest_folder }} characters."
  ${EndIf}
  ${If} ${FileExists} "$INSTDIR\runtime\*.*"
  ${AndIfNot} ${FileExists} "$INSTDIR\${UNINSTALLER}"
    !insertmacro Refuse ${STATUS_BAD_FOLDER} "$INSTDIR already has a folder named runtime. Choose another."
  ${EndIf}
  ClearErrors
  CreateDirectory $INSTDIR
  GetTempFileName $0 $INSTDIR
  ${If} ${Errors}
    !insertmacro Refuse ${STATUS_BAD_FOLDER} "You can't write to $INSTDIR. Choose another folder."
  ${EndIf}
  Delete $0
  ; Not 0, which would also stand for a later failure.
  SetErrorLevel -1
FunctionEnd

Section
  ; A silent install has no pages.
  Call CheckFolder
  !insertmacro Uninstall $INSTDIR /UPGRADE
  ReadRegStr $1 HKCU "${ENTRY}" InstallLocation
  ${If} $1 != ""
    !insertmacro Uninstall $1 ""
  ${EndIf}

  ; First, so that an install that is cut short can be removed or repeated.
  SetOutPath $INSTDIR
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${ENTRY}" DisplayName "Cohortium{{ " (CUDA)" if target.suffix }}"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "{{ version }}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${ICON}"
  WriteRegStr HKCU "${ENTRY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${ENTRY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${ENTRY}" EstimatedSize {{ size }}
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1

  DetailPrint "Copying files"
  SetDetailsPrint none
  File /r "{{ source }}/*"
  SetDetailsPrint both

  ; The app starts in this folder, and so do its file dialogs.
  SetOutPath $PROFILE
  CreateShortcut "$SMPROGRAMS\Cohortium.lnk" "${PYTHON}" "-m siteapp.launch" "${ICON}" 0
  WriteRegStr HKCU "Software\Classes\.cohortium" "" "Cohortium.Invitation"
  WriteRegStr HKCU "${TYPE}" "" "Cohortium invitation"
  WriteRegStr HKCU "${TYPE}\Application" ApplicationName "Cohortium"
  WriteRegStr HKCU "${TYPE}\DefaultIcon" "" "${ICON}"
  WriteRegStr HKCU "${TYPE}\shell\open\command" "" '"${PYTHON}" -m siteapp.launch "%1"'
  ExecWait '"${PYTHON}" -B "$INSTDIR\runtime\registration.py" add'
  !insertmacro Announce
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed $INSTDIR
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 /UPGRADE $1
  ${If} ${Errors}
    ExecWait '"${PYTHON}" -B "$INSTDIR\runtime\registration.py" remove'
    Delete "$SMPROGRAMS\Cohortium.lnk"
    DeleteRegKey HKCU "Software\Classes\.cohortium"
    DeleteRegKey HKCU "${TYPE}"
    DeleteRegKey HKCU "${ENTRY}"
    !insertmacro Announce
  ${EndIf}

  ; By name, since the folder may hold other things.
  DetailPrint "Removing files"
  SetDetailsPrint none
{% for file in files %}
  Delete "$INSTDIR\{{ file }}"
{% endfor %}
{% for folder in folders %}
  RMDir "$INSTDIR\{{ folder }}"
{% endfor %}
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir $INSTDIR
SectionEnd
