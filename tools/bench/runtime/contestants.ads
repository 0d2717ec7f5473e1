--  SPDX-License-Identifier: MIT
--  The contestants of GNAT.
package Contestants is
   procedure Raise_Through (Depth : Integer)
     with Export, Convention => C, External_Name => "gnat_raise";
   procedure Clean_Through (Depth : Integer)
     with Export, Convention => C, External_Name => "gnat_cleanup";
   procedure Try_Alone (Unused : Integer)
     with Export, Convention => C, External_Name => "gnat_try";
   procedure Take_Result (Bytes : Integer)
     with Export, Convention => C, External_Name => "gnat_result";
end Contestants;
